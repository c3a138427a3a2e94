"""OpenPGP messages under a passphrase."""
