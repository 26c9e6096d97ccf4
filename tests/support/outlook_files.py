"""Builds Outlook .msg files: a tree of dicts (storages) and bytes (streams) in a compound file."""

import struct

SECTOR, MINI_SECTOR, MINI_CUTOFF = 4096, 64, 4096
END, NONE = 0xFFFFFFFE, 0xFFFFFFFF


class _Sectors:
    def __init__(self, size):
        self.size, self.data, self.table = size, b"", []

    def add(self, content):
        first, count = len(self.table), -(-len(content) // self.size)
        if not count:
            return END
        self.table += [*range(first + 1, first + count), END]
        self.data += content.ljust(count * self.size, b"\0")
        return first

    def packed_table(self):
        return struct.pack(f"<{len(self.table)}I", *self.table).ljust(SECTOR, b"\xff")


def compound_file(tree):
    big, small, entries = _Sectors(SECTOR), _Sectors(MINI_SECTOR), []

    def add(name, node, kind):
        entry = {"name": name, "kind": kind, "next": NONE, "child": NONE, "start": END, "size": 0}
        entries.append(entry)
        if isinstance(node, bytes):
            entry.update(start=(small if len(node) < MINI_CUTOFF else big).add(node), size=len(node))
            return entry
        link, holder = "child", entry
        for child_name, child in node.items():
            holder[link] = len(entries)
            link, holder = "next", add(child_name, child, 2 if isinstance(child, bytes) else 1)
        return entry

    add("Root Entry", tree, 5).update(start=big.add(small.data), size=len(small.data))
    directory = b"".join(
        struct.pack(
            "<64sHBB3I36xIQ",
            *(entry["name"].encode("utf-16-le"), 2 * len(entry["name"]) + 2, entry["kind"], 1),
            *(NONE, entry["next"], entry["child"], entry["start"], entry["size"]),
        )
        for entry in entries
    )
    directory_at, small_table_at, table_at = big.add(directory), big.add(small.packed_table()), len(big.table)
    big.table.append(0xFFFFFFFD)
    header = struct.pack(
        "<8s16x5H6x10I",
        *(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", 0x3E, 4, 0xFFFE, 12, 6),
        *(1, 1, directory_at, 0, MINI_CUTOFF, small_table_at, 1, END, 0, table_at),
    )
    return header.ljust(512, b"\xff").ljust(SECTOR, b"\0") + big.data + big.packed_table()


def _properties(values, header_bytes):
    table, streams = bytes(header_bytes), {}
    for number, value in values.items():
        kind, content = (0x102, value) if isinstance(value, bytes) else (0x1F, value.encode("utf-16-le"))
        table += struct.pack("<HHIQ", kind, number, 6, len(content))
        streams[f"__substg1.0_{number:04X}{kind:04X}"] = content
    return {"__properties_version1.0": table, **streams}


def outlook_message(subject, body, attachments=(), *, embedded=False):
    """An attachment is a name and bytes, an embedded message, or None for a mere link."""
    message = _properties({0x1A: "IPM.Note", 0x37: subject, 0x1000: body}, 24 if embedded else 32)
    for index, (name, content) in enumerate(attachments):
        storage = _properties({0x3707: name} | ({0x3701: content} if isinstance(content, bytes) else {}), 8)
        if isinstance(content, dict):
            storage["__substg1.0_3701000D"] = content
        message[f"__attach_version1.0_#{index:08X}"] = storage
    return message if embedded else compound_file(message)
