"""Passphrase-protected OpenPGP messages: RFC 9580, and GnuPG's OCB packet from LibrePGP."""
