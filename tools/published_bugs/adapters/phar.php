<?php
// Unpack with PharData, which remembers an archive by its path and so gets a process for each.
// Usage: php phar.php INPUT OUTPUT. A refusal is status 1.
try {
    (new PharData($argv[1]))->extractTo($argv[2]);
} catch (Exception $refusal) {
    fwrite(STDERR, $refusal->getMessage());
    exit(1);
}
