/** Prints what each server says first. */
public class Fetch {
    public static void main(String[] hosts) {
        for (String host : hosts) {
            try (var socket = new java.net.Socket(host, 7000)) {
                socket.getInputStream().transferTo(System.out);
            } catch (java.io.IOException e) {
                System.out.println(e);
            }
        }
    }
}
