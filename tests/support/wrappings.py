import base64
import gzip
import hashlib

SCRIPT = "#!/bin/sh\necho café\n"


def raw(data):
    return data.encode() if isinstance(data, str) else data


def b64(data):
    return base64.b64encode(raw(data)).decode()


def gz(data, mtime=0):
    return gzip.compress(raw(data), mtime=mtime)


def sha1(data):
    return hashlib.sha1(raw(data)).hexdigest()


def part(body, content_type="text/x-shellscript", *headers):
    return "\r\n".join([f"Content-Type: {content_type}", *headers, "", ""]).encode() + raw(body)


def multipart(*parts, boundary="B"):
    head = f'Content-Type: multipart/mixed; boundary="{boundary}"\r\nMIME-Version: 1.0\r\n\r\n'
    body = b"".join(f"--{boundary}\r\n".encode() + each + b"\r\n" for each in parts)
    return head.encode() + body + f"--{boundary}--\r\n".encode()


def repeated(wrap, data, times):
    for level in range(times):
        data = wrap(data, level)
    return data
