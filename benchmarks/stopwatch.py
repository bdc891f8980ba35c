"""Run a command, and print its seconds and peak megabytes.

Linux counts a parent's memory in its child's peak, so the parent has to be as small as this one.
"""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        sys.exit(f"The command ended with status {done.returncode}:\n{done.stderr}")
    print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
