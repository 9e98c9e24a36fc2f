"""Opens one file and compiles one pattern again and again, each for about the same time."""
import re
import time

PATTERN = r"(?P<user>[\w.]+)@(?P<host>[a-z0-9-]+(?:\.[a-z]{2,6})+)"


def read_limit():
    with open("job_settings.ini", encoding="utf-8") as settings:
        return int(settings.read())


def find_address(record):
    re.purge()
    pattern = re.compile(PATTERN)
    return pattern.search(record).end()


with open("job_settings.ini", "w", encoding="utf-8") as file:
    file.write("40")
opening = compiling = opened = compiled = 0
while opening + compiling < 1.5 or opened < 40 or compiled < 1000:
    start = time.perf_counter()
    if opening < compiling:
        limit = read_limit()
        opening += time.perf_counter() - start
        opened += 1
    else:
        end = find_address(f"mail {compiled % 10} from ada@example.org")
        compiling += time.perf_counter() - start
        compiled += 1
print(limit, end)
