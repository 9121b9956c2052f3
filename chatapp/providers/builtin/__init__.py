"""The built-in model: llama.cpp's server in a child process, as one more provider on loopback."""
