"""Mounts two pages of memory on a folder. Run it in a mount namespace of its own."""

import ctypes
import sys

assert ctypes.CDLL(None).mount(b"none", sys.argv[1].encode(), b"tmpfs", 0, b"size=8k") == 0
