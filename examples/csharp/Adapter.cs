using System;
using System.IO;
using System.Text;
using Newtonsoft.Json;

/// <summary>The Packproof adapter for <see cref="Unzip"/>.</summary>
public static class Adapter
{
    public sealed class Request
    {
        public long Id;
        public string Op, Input, Store;
        public Limits Limits;
    }

    public static void Main()
    {
        var utf8 = new UTF8Encoding(false);
        var requests = new StreamReader(Console.OpenStandardInput(), utf8);
        var replies = new StreamWriter(Console.OpenStandardOutput(), utf8) { AutoFlush = true };
        for (string line; (line = requests.ReadLine()) != null;)
            replies.WriteLine(JsonConvert.SerializeObject(Answer(JsonConvert.DeserializeObject<Request>(line))));
    }

    static object Answer(Request request)
    {
        if (request.Op == "hello")
        {
            string[] ops = { "archive.extract" }, formats = { "zip" };
            return new { protocol = 1, name = "C# example", ops, formats, limits = "configurable" };
        }
        try
        {
            Unzip.Extract(request.Input, request.Store, request.Limits ?? new Limits());
            return new { id = request.Id, result = "Ok" };
        }
        catch (Refusal refusal)
        {
            return new { id = request.Id, result = refusal.Result, message = refusal.Message };
        }
        catch (Exception error)
        {
            Console.Error.WriteLine(error); // A bug must count as one, never as a refusal.
            return new { id = request.Id, error = error.GetType().Name + ": " + error.Message };
        }
    }
}
