import java.io.*;
import java.nio.*;
import java.nio.charset.Charset;
import java.nio.file.*;
import java.text.Normalizer;
import java.util.*;
import java.util.regex.Pattern;
import java.util.zip.*;
import org.apache.commons.compress.archivers.tar.*;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;

/** unpack ARCHIVE FOLDER: unpacks an untrusted zip or tar.gz, or refuses it with exit status 3. */
public final class Unpack {
    static final int MAX_ENTRIES = 4096, MAX_BYTES = 16 << 20;

    private final Path staging;
    private final Set<String> files = new HashSet<>();
    private long entries, bytes;

    private Unpack(Path staging) {
        this.staging = staging;
    }

    // fix: names
    static final Pattern UNSAFE = Pattern.compile("^/|(^|/)(\\.\\.(/|$)|[A-Za-z]:)|\\x00");

    static Path safeName(String name) throws IOException {
        if (name.length() > 4095) throw new IOException("a name is too long");
        name = name.equals("/") ? "." : name.replace('\\', '/'); // Dropbox's zips start with a folder named "/".
        if (UNSAFE.matcher(name).find()) throw new IOException("unsafe name " + name);
        return Path.of(name).normalize();
    }
    // end: names

    /** Makes a file, or a folder if there is no source. Returns the number of bytes written. */
    private long add(String entryName, InputStream source) throws IOException {
        // fix: limits
        if (++entries > MAX_ENTRIES) throw new IOException("too many entries");
        // end: limits
        Path name = safeName(entryName), path = staging.resolve(name);
        if (name.getNameCount() > 64) throw new IOException("a name is nested too deeply");
        Files.createDirectories(source == null ? path : path.getParent());
        if (source == null) return 0;
        // fix: create
        String key = Normalizer.normalize(name.toString(), Normalizer.Form.NFC).toLowerCase(Locale.ROOT);
        if (!files.add(key)) throw new IOException("two entries are named " + name);
        OutputStream file = Files.newOutputStream(path, StandardOpenOption.CREATE_NEW);
        // end: create
        try (file) {
            // fix: limits
            byte[] chunk = new byte[8192];
            for (int count; (count = source.read(chunk)) >= 0; ) {
                if ((bytes += count) > MAX_BYTES) throw new IOException("the content is too large");
                file.write(chunk, 0, count);
            }
            // end: limits
        }
        return Files.size(path);
    }

    /** The content of a gzip file. */
    private static final class TarStream extends InputStream {
        final BufferedInputStream file;
        InputStream member = nullInputStream();
        long offset, lastData;

        TarStream(InputStream file) {
            this.file = new BufferedInputStream(file);
        }

        // fix: gzip
        // GZIPInputStream ignores a later member whose header is cut or damaged, and commons-compress
        // takes bsdtar's zero padding for garbage. So step from member to member of a BufferedInputStream.
        int inflate(byte[] chunk, int start, int length) throws IOException {
            int count;
            while ((count = member.read(chunk, start, length)) < 0) {
                file.mark(1);
                if (file.read() <= 0) {
                    for (int next; (next = file.read()) >= 0; ) if (next != 0) throw new IOException("bad padding");
                    break;
                }
                file.reset();
                member = new GzipCompressorInputStream(file, false);
            }
            return count;
        }
        // end: gzip

        @Override
        public int read() throws IOException {
            byte[] one = readNBytes(1);
            return one.length == 0 ? -1 : one[0] & 0xff;
        }

        @Override
        public int read(byte[] chunk, int start, int length) throws IOException {
            int count = inflate(chunk, start, length);
            // fix: tar-end
            // In the read method of the stream that TarArchiveInputStream is given:
            for (int i = 0; i < count; i++) if (chunk[start + i] != 0) lastData = offset + i + 1;
            // end: tar-end
            // fix: limits
            // In the read method of the stream that TarArchiveInputStream is given, so that headers count:
            offset += Math.max(count, 0);
            if (offset > 2 * MAX_BYTES) throw new IOException("the tar is too large");
            // end: limits
            return count;
        }
    }

    private void untar(Path archive) throws IOException {
        try (var file = new FileInputStream(archive.toFile()); var stream = new TarStream(file)) {
            // fix: tar-end
            var tar = new TarArchiveInputStream(stream, 512, "UTF-8") {
                @Override // commons-compress checks no header's sum.
                protected byte[] readRecord() throws IOException {
                    byte[] header = super.readRecord();
                    if (isEOFRecord(header) || TarUtils.verifyCheckSum(header)) return header;
                    throw new IOException("bad tar header");
                }
            };
            // end: tar-end
            while (true) {
                // fix: tar-end
                // It also takes half a header for the end, or a long name whose entry is missing.
                long end = (stream.offset + 511) / 512 * 512;
                var entry = (TarArchiveEntry) tar.getNextEntry();
                if (entry == null && stream.lastData > end) throw new IOException("the tar is cut short");
                if (entry == null) break;
                // end: tar-end
                // fix: links
                if (entry.isSymbolicLink() || entry.isLink()) throw new IOException("an entry is a link");
                // end: links
                // fix: modes
                // No mode or owner is copied from the archive. isFile() is true of devices too.
                if (entry.isCharacterDevice() || entry.isBlockDevice() || entry.isFIFO()) {
                    throw new IOException("an entry is not a file or a folder");
                }
                add(entry.getName(), entry.isDirectory() ? null : tar);
                // end: modes
            }
            // fix: gzip
            // After the last entry, read on to the CRC.
            stream.transferTo(OutputStream.nullOutputStream());
            // end: gzip
        }
    }

    // fix: names
    static ZipFile open(Path archive) throws IOException {
        try {
            return new ZipFile(archive.toFile()); // Many tools write UTF-8 and do not say so.
        } catch (ZipException notUtf8) {
            return new ZipFile(archive.toFile(), Charset.forName("IBM437"));
        }
    }
    // end: names

    private void unzip(Path archive) throws IOException {
        // fix: limits
        // ZipFile loads the whole central directory before you can count its entries.
        if (Files.size(archive) > 2 * MAX_BYTES) throw new IOException("the zip is too large");
        // It also allocates for as many entries as a zip64 end record declares.
        var raw = ByteBuffer.wrap(Files.readAllBytes(archive)).order(ByteOrder.LITTLE_ENDIAN);
        for (int at = 0; at + 20 <= raw.limit(); at++) {
            long end = raw.getInt(at) == 0x07064b50 ? raw.getLong(at + 8) : -1; // Where a locator points.
            boolean isEnd = end >= 0 && end <= raw.limit() - 56 && raw.getInt((int) end) == 0x06064b50;
            if (isEnd && Long.compareUnsigned(raw.getLong((int) end + 32), MAX_ENTRIES) > 0) {
                throw new IOException("too many entries");
            }
        }
        // end: limits
        try (ZipFile zip = open(archive)) {
            // java.util.zip shows no modes, so a symlink becomes a plain file that holds its target.
            for (var each = zip.entries(); each.hasMoreElements(); ) {
                ZipEntry entry = each.nextElement();
                if (entry.isDirectory() || entry.getName().endsWith("\\")) {
                    add(entry.getName(), null);
                    continue;
                }
                // fix: crc
                // ZipFile checks neither the CRC nor the size.
                try (var source = new CheckedInputStream(zip.getInputStream(entry), new CRC32())) {
                    long size = add(entry.getName(), source);
                    if (size != entry.getSize() || source.getChecksum().getValue() != entry.getCrc()) {
                        throw new ZipException("wrong CRC or size");
                    }
                }
                // end: crc
            }
        }
    }

    public static void unpack(Path archive, Path folder) throws IOException {
        boolean isGzip;
        try (InputStream file = Files.newInputStream(archive)) {
            isGzip = file.read() == 0x1f && file.read() == 0x8b;
        }
        // fix: staging
        Path staging = Files.createTempDirectory(folder, ".unpack");
        try {
            if (isGzip) new Unpack(staging).untar(archive);
            else new Unpack(staging).unzip(archive);
            String[] names = staging.toFile().list();
            // fix: links
            // The staging folder is new and holds no link, but the output folder may hold one.
            for (String name : names) {
                Path path = folder.resolve(name);
                if (Files.exists(path, LinkOption.NOFOLLOW_LINKS)) throw new FileAlreadyExistsException(name);
            }
            // end: links
            for (String name : names) Files.move(staging.resolve(name), folder.resolve(name));
        } finally {
            try (var paths = Files.walk(staging)) {
                for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) Files.delete(path);
            }
        }
        // end: staging
    }

    public static int run(String archive, String folder) {
        // fix: errors
        // Bad fields throw unchecked exceptions too, and commons-compress recurses for each extension header.
        try {
            unpack(Path.of(archive), Path.of(folder));
        } catch (IOException | RuntimeException | StackOverflowError error) {
            System.err.println("refused: " + error);
            return 3;
        }
        // end: errors
        return 0;
    }

    public static void main(String[] arguments) {
        System.exit(run(arguments[0], arguments[1]));
    }
}
