"""The Python interface: in process, through the client, and on distributed frames."""
