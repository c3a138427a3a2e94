"""What any unpacker of zip, tar.gz, AES zip or OpenPGP is sent."""
