#define coin_flip
return choose('heads', 'tails')
