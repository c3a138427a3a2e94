// Answers the hello with its argument, and then runs Unpack for each request.
using System;
using System.Text.Json.Nodes;

static class Adapter
{
    static void Main(string[] arguments)
    {
        while (Console.ReadLine() is string line)
        {
            JsonNode request = JsonNode.Parse(line);
            if ((string)request["op"] == "hello")
            {
                Console.WriteLine(arguments[0]);
                continue;
            }
            int status = Unpack.Main([(string)request["input"], (string)request["store"]]);
            Console.WriteLine($$"""{"id": {{request["id"]}}, "result": "{{(status == 0 ? "Ok" : "Damaged")}}"}""");
        }
    }
}
