"""`wakeful demo`: the example packages on a real server, with stand-ins on loopback for everything outside."""
