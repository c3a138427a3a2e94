import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardOpenOption.CREATE_NEW;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.text.Normalizer;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.zip.CRC32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** A safe zip unpacker on the JDK alone. It makes only files and folders: a link becomes a file. */
public final class Unzip {
    public record Limits(long entries, long entry_bytes, long total_bytes) {
        public static final Limits DEFAULT = new Limits(4096, 512L << 20, 1L << 30);
    }

    public static final class Refusal extends Exception {
        public final String result;

        Refusal(String result, String message) {
            super(message);
            this.result = result;
        }
    }

    private static final int LONGEST_NAME = 1024;
    private static final int ZIP64_END = 0x06064b50;
    private static final Pattern ZIP64_LOCATOR = Pattern.compile("(?s)PK\\x06\\x07(?=.{16})");
    private static final Pattern ODD_PART = Pattern.compile("^[. ]*$|[\\x00-\\x1f:]");

    /** Unpacks into {@code output}, which must be an empty folder. After a refusal it is empty again. */
    public static void extract(Path input, Path output, Limits limits) throws Refusal, IOException {
        try (var held = Files.list(output)) {
            if (held.findAny().isPresent()) { // A symlink that was there before could lead anywhere.
                throw new Refusal("Unsupported", "the output folder is not empty");
            }
        }
        checkStatedCount(input, limits);
        boolean whole = false;
        // ZipFile reads the central directory. ZipInputStream would take a cut file for a short one.
        try (var archive = new ZipFile(input.toFile())) {
            unpack(archive, output, limits);
            whole = true;
        } catch (IOException | IllegalArgumentException error) {
            throw new Refusal("Damaged", error.toString());
        } finally {
            if (!whole) {
                empty(output);
            }
        }
    }

    /** ZipFile makes room for as many entries as a zip64 end record states, before it has seen one. */
    private static void checkStatedCount(Path input, Limits limits) throws Refusal, IOException {
        try (var file = new RandomAccessFile(input.toFile(), "r")) {
            var tail = new byte[(int) Math.min(file.length(), 1 << 17)];
            long start = file.length() - tail.length;
            file.seek(start);
            file.readFully(tail);
            var locators = ZIP64_LOCATOR.matcher(new String(tail, ISO_8859_1));
            while (locators.find()) {
                long record = longAt(file, start + locators.start() + 8);
                if (record >= 0 && record <= file.length() - 56 && (int) longAt(file, record) == ZIP64_END
                        && Long.compareUnsigned(longAt(file, record + 32), limits.entries()) > 0) {
                    throw new Refusal("Unsupported", "too many entries");
                }
            }
        }
    }

    private static long longAt(RandomAccessFile file, long offset) throws IOException {
        file.seek(offset);
        return Long.reverseBytes(file.readLong());
    }

    private static void unpack(ZipFile archive, Path output, Limits limits) throws Refusal, IOException {
        if (archive.size() > limits.entries()) {
            throw new Refusal("Unsupported", "too many entries");
        }
        var seen = new HashSet<String>();
        var folders = new HashSet<String>(); // A deep name makes folders that have no entry.
        long room = limits.total_bytes();
        for (ZipEntry entry : archive.stream().toList()) {
            String name = safeName(entry.getName());
            if (!seen.add(Normalizer.normalize(name, Normalizer.Form.NFC).toUpperCase(Locale.ROOT))) {
                throw new Refusal("Damaged", "two entries are named " + name);
            }
            for (int at = name.indexOf('/'); at >= 0; at = name.indexOf('/', at + 1)) {
                folders.add(name.substring(0, at));
            }
            if (folders.size() > limits.entries()) {
                throw new Refusal("Unsupported", "too many folders");
            }
            if (entry.getSize() < 0 || entry.getSize() > Math.min(room, limits.entry_bytes())) {
                throw new Refusal("Unsupported", "too large");
            }
            room -= entry.getSize();
            if (entry.isDirectory() || entry.getName().endsWith("\\")) {
                Files.createDirectories(output.resolve(name));
            } else {
                write(archive, entry, output.resolve(name));
            }
        }
    }

    /** ZipFile checks neither the size nor the CRC, so both are checked here, on the real bytes. */
    private static void write(ZipFile archive, ZipEntry entry, Path target) throws Refusal, IOException {
        Files.createDirectories(target.getParent());
        var crc = new CRC32();
        var buffer = new byte[1 << 16];
        long left = entry.getSize();
        try (var source = archive.getInputStream(entry); var sink = Files.newOutputStream(target, CREATE_NEW)) {
            for (int count; (count = source.read(buffer)) >= 0 && (left -= count) >= 0; ) {
                crc.update(buffer, 0, count);
                sink.write(buffer, 0, count);
            }
        }
        if (left != 0 || crc.getValue() != entry.getCrc()) {
            throw new Refusal("Damaged", entry.getName() + " has another size or CRC than it states");
        }
    }

    /** Refuses rather than repairs: a repair is how {@code ....//} becomes {@code ../}. */
    private static String safeName(String raw) throws Refusal {
        String[] all = raw.replace('\\', '/').replaceFirst("/\\z", "").split("/", -1);
        var parts = Arrays.stream(all).filter(part -> !part.equals(".")).toList();
        if (raw.length() > LONGEST_NAME || parts.stream().anyMatch(ODD_PART.asPredicate())) {
            throw new Refusal("Damaged", "a name is not safe");
        }
        return String.join("/", parts);
    }

    private static void empty(Path output) throws IOException {
        try (var paths = Files.walk(output)) {
            for (Path path : paths.skip(1).sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        }
    }
}
