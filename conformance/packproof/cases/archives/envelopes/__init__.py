"""Plain tar, tar.bz2, tar.xz and tar.zst, which are sent only where they are asked for or declared."""
