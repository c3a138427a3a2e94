# An adapter for Perl's Archive::Tar, which unpacks into the current folder.
use strict;
use warnings;
use Archive::Tar;
use JSON::PP;

my $json = JSON::PP->new->utf8;
$| = 1;

sub answer {
    my ($request) = @_;
    if ($request->{op} eq 'hello') {
        return {protocol => 1, name => 'Archive::Tar', ops => ['archive.extract'], formats => ['tar.gz']};
    }
    my ($id, $input, $store) = @$request{qw(id input store)};
    utf8::encode($_) for $input, $store;
    chdir $store or die "$store: $!";
    my $unpacked = eval { Archive::Tar->extract_archive($input) };
    my $thrown = $@;
    chdir '/';
    return {id => $id, error => "It died: $thrown"} if $thrown;
    return {id => $id, result => 'Ok'} if $unpacked;
    return {id => $id, result => 'Damaged', message => $Archive::Tar::error // ''};
}

while (my $line = <STDIN>) {
    print $json->encode(answer($json->decode($line))), "\n";
}
