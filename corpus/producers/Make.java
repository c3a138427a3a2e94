// Writes one golden file with a Java library: `Make.java PRODUCER OUTPUT`.
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.GZIPOutputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import net.lingala.zip4j.ZipFile;
import net.lingala.zip4j.model.ZipParameters;
import net.lingala.zip4j.model.enums.EncryptionMethod;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.zip.Zip64Mode;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipArchiveOutputStream;

public class Make {
    static final Path SOURCE = Path.of("source");

    interface Adder {
        void add(String name, byte[] data) throws IOException;
    }

    public static void main(String[] arguments) throws IOException {
        File output = new File(arguments[1]);
        switch (arguments[0]) {
            case "jdk" -> jdk(output);
            case "commons-zip" -> commonsZip(output);
            case "commons-tar" -> commonsTar(output);
            case "zip4j" -> zip4j(output);
            default -> throw new IllegalArgumentException(arguments[0]);
        }
    }

    static void each(Adder adder) throws IOException {
        try (var paths = Files.walk(SOURCE)) {
            for (Path path : paths.skip(1).sorted().toList()) {
                String name = SOURCE.relativize(path).toString();
                if (Files.isDirectory(path)) adder.add(name + "/", new byte[0]);
                else adder.add(name, Files.readAllBytes(path));
            }
        }
    }

    static void jdk(File output) throws IOException {
        try (var zip = new ZipOutputStream(new FileOutputStream(output))) {
            each((name, data) -> {
                zip.putNextEntry(new ZipEntry(name));
                zip.write(data);
            });
        }
    }

    static void commonsZip(File output) throws IOException {
        try (var zip = new ZipArchiveOutputStream(output)) {
            zip.setUseZip64(Zip64Mode.Always);
            each((name, data) -> {
                zip.putArchiveEntry(new ZipArchiveEntry(name));
                zip.write(data);
                zip.closeArchiveEntry();
            });
        }
    }

    static void commonsTar(File output) throws IOException {
        try (OutputStream gzip = new GZIPOutputStream(new FileOutputStream(output));
                var tar = new TarArchiveOutputStream(gzip, "UTF-8")) {
            tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
            each((name, data) -> {
                var entry = new TarArchiveEntry(name);
                entry.setSize(data.length);
                tar.putArchiveEntry(entry);
                tar.write(data);
                tar.closeArchiveEntry();
            });
        }
    }

    static void zip4j(File output) throws IOException {
        var parameters = new ZipParameters();
        parameters.setEncryptFiles(true);
        parameters.setEncryptionMethod(EncryptionMethod.AES);
        parameters.setIncludeRootFolder(false);
        try (var zip = new ZipFile(output, System.getenv("PASSPHRASE").toCharArray())) {
            zip.addFolder(SOURCE.toFile(), parameters);
        }
    }
}
