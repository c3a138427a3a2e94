import com.google.gson.Gson;
import java.util.Map;
import java.util.Scanner;

/** Answers the hello with its argument, and then runs Unpack for each request. */
public final class Adapter {
    record Request(long id, String op, String input, String store) {}

    public static void main(String[] arguments) {
        var gson = new Gson();
        for (var lines = new Scanner(System.in, "UTF-8"); lines.hasNextLine(); ) {
            var request = gson.fromJson(lines.nextLine(), Request.class);
            if (request.op().equals("hello")) {
                System.out.println(arguments[0]);
                continue;
            }
            String result = Unpack.run(request.input(), request.store()) == 0 ? "Ok" : "Damaged";
            System.out.println(gson.toJson(Map.of("id", request.id(), "result", result)));
        }
    }
}
