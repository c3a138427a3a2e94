// unpack ARCHIVE FOLDER: unpacks an untrusted zip or tar.gz, or refuses it with exit status 3.
using System;
using System.Collections.Generic;
using System.Formats.Tar;
using System.IO;
using System.IO.Compression;
using System.Linq;
using System.Text;
using System.Text.RegularExpressions;

public sealed class Unpack(string staging)
{
    const int MaxEntries = 4096, MaxBytes = 16 << 20;

    readonly HashSet<string> files = new(StringComparer.OrdinalIgnoreCase);
    long entries, bytes;

    // fix: names
    static string[] SafeParts(string name)
    {
        if (name.Length > 4095) throw new IOException("a name is too long");
        name = name == "/" ? "." : name.Replace('\\', '/'); // Dropbox's zips start with a folder named "/".
        if (Regex.IsMatch(name, @"^/|(^|/)(\.\.(/|$)|[A-Za-z]:)|\x00")) throw new IOException("unsafe name");
        return name.Split('/').Where(part => part is not ("" or ".")).ToArray();
    }
    // end: names

    // fix: crc
    // As System.IO.Hashing.Crc32 computes it, which is a package of its own.
    static readonly uint[] CrcTable = [.. Enumerable.Range(0, 256).Select(n =>
        Enumerable.Range(0, 8).Aggregate((uint)n, (c, _) => c >> 1 ^ (c & 1) * 0xEDB88320))];

    static uint Crc32(uint crc, ReadOnlySpan<byte> chunk)
    {
        foreach (byte each in chunk) crc = ~(CrcTable[(byte)(~crc ^ each)] ^ ~crc >> 8);
        return crc;
    }
    // end: crc

    /// Makes a file, or a folder if there is no source. Returns the size and the CRC of what was written.
    (long Size, uint Crc) Add(string name, Stream source)
    {
        // fix: limits
        if (++entries > MaxEntries) throw new IOException("too many entries");
        // end: limits
        string[] parts = SafeParts(name);
        if (parts.Length > 64) throw new IOException("a name is nested too deeply");
        string path = Path.Join([staging, .. parts]);
        Directory.CreateDirectory(source == null ? path : Path.GetDirectoryName(path));
        if (source == null) return default;
        // fix: create
        // files is a HashSet with StringComparer.OrdinalIgnoreCase.
        if (!files.Add(path.Normalize())) throw new IOException($"two entries are named {name}");
        using var file = new FileStream(path, FileMode.CreateNew);
        // end: create
        uint crc = 0;
        // fix: limits
        byte[] chunk = new byte[8192];
        for (int count; (count = source.Read(chunk)) > 0; crc = Crc32(crc, chunk.AsSpan(0, count)))
        {
            if ((bytes += count) > MaxBytes) throw new IOException("the content is too large");
            file.Write(chunk, 0, count);
        }
        // end: limits
        return (file.Length, crc);
    }

    /// The content of a gzip file. In a subclass, each way to read comes to this one.
    sealed class TarStream(Stream file) : GZipStream(file, CompressionMode.Decompress)
    {
        public long Offset;
        public MemoryStream Headers;

        public override int Read(byte[] chunk, int start, int length)
        {
            int count = base.Read(chunk, start, length);
            // fix: tar-end
            // In the Read method of the stream that TarReader is given:
            Headers?.Write(chunk, start, count);
            // end: tar-end
            // fix: limits
            // In the Read method of the stream that TarReader is given, so that headers and padding count:
            if ((Offset += count) > 2 * MaxBytes) throw new IOException("the tar is too large");
            // end: limits
            return count;
        }
    }

    // fix: tar-end
    // TarReader checks no header's sum, takes some bad headers for the end, and needs an end marker.
    static TarEntry NextEntry(TarReader tar, TarStream stream)
    {
        int padding = (int)(-stream.Offset & 511);
        MemoryStream read = stream.Headers = new();
        TarEntry entry = null;
        try { entry = tar.GetNextEntry(); }
        catch (EndOfStreamException) when (read.Length == padding) { }
        stream.Headers = null;
        byte[] rest = read.ToArray()[padding..];
        if (entry == null) return rest.Any(each => each != 0) ? throw new IOException("bad tar header") : null;
        for (int at = 0; at < rest.Length; at += 512) // Long names and pax records have headers too.
        {
            int Field(int start, int length) =>
                Convert.ToInt32(Encoding.ASCII.GetString(rest, at + start, length).Trim(' ', '\0'), 8);
            byte[] summed = [.. rest[at..(at + 148)], .. "        "u8, .. rest[(at + 156)..(at + 512)]];
            if (Field(148, 8) != summed.Sum(each => each) && Field(148, 8) != summed.Sum(each => (sbyte)each))
                throw new IOException("bad tar header");
            if (at + 512 < rest.Length) at += (Field(124, 12) + 511) / 512 * 512;
        }
        return entry;
    }
    // end: tar-end

    void Untar(Stream file)
    {
        using var stream = new TarStream(file);
        using var tar = new TarReader(stream);
        while (NextEntry(tar, stream) is TarEntry entry)
        {
            // fix: modes
            // No mode or owner is copied from the archive, as ExtractToFile would.
            switch (entry.EntryType)
            {
                case TarEntryType.GlobalExtendedAttributes: // Not an entry. git archive writes one.
                    break;
                case TarEntryType.Directory:
                case TarEntryType.V7RegularFile when entry.Name.EndsWith('/') && entry.Length == 0:
                    Add(entry.Name, null);
                    break;
                case TarEntryType.RegularFile or TarEntryType.V7RegularFile or TarEntryType.ContiguousFile:
                    AddFile(entry);
                    break;
                // fix: links
                case TarEntryType.SymbolicLink or TarEntryType.HardLink:
                    throw new IOException($"{entry.Name} is a link");
                // end: links
                default:
                    throw new IOException($"{entry.Name} is not a file or a folder");
            }
            // end: modes
        }
        // fix: gzip
        // After the last entry. GZipStream checks each member's CRC, and allows trailing zeros.
        for (byte[] rest = new byte[8192]; stream.Read(rest) > 0;) { }
        // end: gzip
    }

    void AddFile(TarEntry entry)
    {
        if (entry is PaxTarEntry pax && pax.ExtendedAttributes.Keys.Any(key => key.StartsWith("GNU.sparse.")))
            throw new IOException($"{entry.Name} is a sparse file");
        // fix: tar-end
        long size = Add(entry.Name, entry.DataStream ?? Stream.Null).Size;
        if (size != entry.Length) throw new IOException("the tar is cut short");
        // end: tar-end
    }

    void Unzip(Stream file)
    {
        // fix: limits
        // ZipArchive loads the whole central directory before you can count its entries.
        if (file.Length > 2 * MaxBytes) throw new IOException("the zip is too large");
        // end: limits
        using var zip = new ZipArchive(file);
        foreach (ZipArchiveEntry entry in zip.Entries)
        {
            // fix: links
            if (entry.ExternalAttributes >>> 28 == 0xA) throw new IOException($"{entry.FullName} is a link");
            // end: links
            if (entry.IsEncrypted) throw new IOException($"{entry.FullName} is encrypted");
            using Stream source = entry.FullName is [.., '/' or '\\'] ? null : entry.Open();
            // fix: crc
            // ZipArchive checks neither the CRC nor the size. Add computes both while it copies.
            if (Add(entry.FullName, source) != (entry.Length, entry.Crc32)) throw new IOException("wrong CRC");
            // end: crc
        }
    }

    public static void Extract(string archive, string folder)
    {
        // fix: gzip
        // Before the first use of GZipStream, which otherwise takes a cut-off file for a whole one.
        AppContext.SetSwitch("System.IO.Compression.UseStrictValidation", true);
        // end: gzip
        using FileStream file = File.OpenRead(archive);
        bool isGzip = file.ReadByte() == 0x1f && file.ReadByte() == 0x8b;
        file.Position = 0;
        // fix: staging
        DirectoryInfo staging = Directory.CreateDirectory(Path.Join(folder, Path.GetRandomFileName()));
        try
        {
            if (isGzip) new Unpack(staging.FullName).Untar(file);
            else new Unpack(staging.FullName).Unzip(file);
            FileSystemInfo[] made = staging.GetFileSystemInfos();
            // fix: links
            // The staging folder is new and holds no link, but the output folder may hold one.
            if (made.Any(each => Path.Exists(Path.Join(folder, each.Name))))
                throw new IOException("a name is already in the output folder");
            // end: links
            foreach (var each in made) Directory.Move(each.FullName, Path.Join(folder, each.Name));
        }
        finally
        {
            staging.Delete(recursive: true);
        }
        // end: staging
    }

    public static int Main(string[] arguments)
    {
        // fix: errors
        try
        {
            Extract(arguments[0], arguments[1]);
        }
        catch (Exception error) // Also FormatException, OverflowException, ArgumentException and more.
        {
            Console.Error.WriteLine($"refused: {error.Message}");
            return 3;
        }
        // end: errors
        return 0;
    }
}
