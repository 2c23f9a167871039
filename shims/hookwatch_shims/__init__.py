"""The hook side: the shim, its installer and the doctor."""
