using System;
using System.Collections.Generic;
using System.IO;
using System.IO.Compression;
using System.Linq;
using System.Text.RegularExpressions;

/// <summary>The fields have the protocol's names.</summary>
public sealed class Limits
{
    public long entries = 4096, entry_bytes = 512L << 20, total_bytes = 1L << 30;
}

public sealed class Refusal : Exception
{
    public readonly string Result;

    public Refusal(string result, string message) : base(message) { Result = result; }
}

/// <summary>ZipArchive loads the whole directory before its entries can be counted.</summary>
sealed class RationedFile : FileStream
{
    public long Left;

    public RationedFile(string path) : base(path, FileMode.Open, FileAccess.Read) { }

    public override int Read(byte[] buffer, int offset, int count)
    {
        if ((Left -= count) < 0) throw new Refusal("Unsupported", "too many entries");
        return base.Read(buffer, offset, count);
    }
}

/// <summary>A safe zip unpacker on System.IO.Compression. It makes only files and folders.</summary>
public static class Unzip
{
    const int LongestName = 1024, FileTypeBits = 0xF000, PlainFile = 0x8000, Folder = 0x4000;
    static readonly Regex OddPart = new Regex(@"^[. ]*$|[\x00-\x1f:]");
    static readonly uint[] CrcTable = Enumerable.Range(0, 256).Select(CrcOfByte).ToArray();

    /// <summary>Unpacks into an empty folder. After a refusal it is empty again.</summary>
    public static void Extract(string input, string output, Limits limits)
    {
        if (Directory.GetFileSystemEntries(output).Any()) // A symlink that was there before could lead anywhere.
            throw new Refusal("Unsupported", "the output folder is not empty");
        bool whole = false;
        try
        {
            using (var file = new RationedFile(input) { Left = (1 << 20) + 512 * limits.entries })
            using (var archive = new ZipArchive(file, ZipArchiveMode.Read))
            {
                if (archive.Entries.Count > limits.entries) throw new Refusal("Unsupported", "too many entries");
                file.Left = long.MaxValue;
                Unpack(archive, output, limits);
            }
            whole = true;
        }
        catch (Exception error) when (error is InvalidDataException || error is IOException || error is ArgumentException)
        {
            throw new Refusal("Damaged", error.Message);
        }
        finally
        {
            if (!whole) Empty(output);
        }
    }

    static void Unpack(ZipArchive archive, string output, Limits limits)
    {
        var seen = new HashSet<string>(StringComparer.OrdinalIgnoreCase);
        var folders = new HashSet<string>(); // A deep name makes folders that have no entry.
        long room = limits.total_bytes;
        foreach (var entry in archive.Entries)
        {
            string name = SafeName(entry.FullName), target = Path.Combine(output, name);
            if (!seen.Add(name.Normalize())) throw new Refusal("Damaged", "two entries are named " + name);
            for (int at = name.IndexOf('/'); at >= 0; at = name.IndexOf('/', at + 1)) folders.Add(name.Remove(at));
            if (folders.Count > limits.entries) throw new Refusal("Unsupported", "too many folders");
            int type = entry.ExternalAttributes >> 16 & FileTypeBits;
            if (type != 0 && type != PlainFile && type != Folder)
                throw new Refusal("Unsupported", name + " is not a plain file or folder");
            if (entry.Length > Math.Min(room, limits.entry_bytes)) throw new Refusal("Unsupported", "too large");
            room -= entry.Length;
            if (entry.FullName.Last() == '/' || entry.FullName.Last() == '\\') Directory.CreateDirectory(target);
            else if (Directory.Exists(target)) throw new Refusal("Damaged", name + " is a file and a folder");
            else Write(entry, target);
        }
    }

    /// <summary>ZipArchive checks neither the size nor the CRC, so both are checked here.</summary>
    static void Write(ZipArchiveEntry entry, string target)
    {
        Directory.CreateDirectory(Path.GetDirectoryName(target));
        var buffer = new byte[1 << 16];
        long left = entry.Length;
        uint crc = uint.MaxValue;
        using (var source = entry.Open())
        using (var sink = new FileStream(target, FileMode.CreateNew))
        {
            for (int count; (count = source.Read(buffer, 0, buffer.Length)) > 0 && (left -= count) >= 0;)
            {
                for (int at = 0; at < count; at++) crc = CrcTable[(byte)(crc ^ buffer[at])] ^ crc >> 8;
                sink.Write(buffer, 0, count);
            }
        }
        if (left != 0 || ~crc != entry.Crc32)
            throw new Refusal("Damaged", entry.FullName + " has another size or CRC than it states");
    }

    /// <summary>Refuses rather than repairs: a repair is how "....//" becomes "../".</summary>
    static string SafeName(string raw)
    {
        var parts = Regex.Replace(raw, @"[/\\]\z", "").Split('/', '\\').Where(part => part != ".").ToArray();
        if (raw.Length > LongestName || parts.Any(OddPart.IsMatch)) throw new Refusal("Damaged", "a name is not safe");
        return string.Join("/", parts);
    }

    static void Empty(string output)
    {
        foreach (string folder in Directory.GetDirectories(output)) Directory.Delete(folder, true);
        foreach (string file in Directory.GetFiles(output)) File.Delete(file);
    }

    static uint CrcOfByte(int value)
    {
        uint crc = (uint)value;
        for (int bit = 0; bit < 8; bit++) crc = (crc & 1) == 1 ? 0xEDB88320 ^ crc >> 1 : crc >> 1;
        return crc;
    }
}
