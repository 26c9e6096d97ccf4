"""Files embedded in a PDF, signed containers and winmail.dat."""

import base64
import datetime
import io
import struct
import zlib
from email import message_from_bytes
from email.message import EmailMessage

import pikepdf
import pytest
from asn1crypto import cms
from compressed_rtf import compress
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

from chunkchef.service.errors import LimitError
from chunkchef.service.sources.unpacking import may_hold_files
from tests.support.archives import contents, errors, unpacked, zip_of
from tests.support.formats import text_of
from tests.support.pdf_attachments import CII, pdf_with

CSV = b"item,price\nTea,3.20\n"
UBL = b'<?xml version="1.0"?>\n<Invoice xmlns="urn:oasis:names:specification:ubl:schema:xsd:Invoice-2"/>'


def skipped(members):
    return [inside for inside, member in members.items() if member.skipped]


@pytest.mark.parametrize("place", ["list", "page", "both", "associated"])
@pytest.mark.parametrize(
    "saving",
    [
        {},
        {"object_stream_mode": pikepdf.ObjectStreamMode.generate},
        {"encryption": pikepdf.Encryption(owner="x")},
    ],
    ids=["plain", "object streams", "no copying"],
)
def test_a_pdf_is_read_and_gives_each_embedded_file_once(tmp_path, place, saving):
    pdf = pdf_with([("Preise für März.csv", CSV)], place=place, **saving)
    members = unpacked(tmp_path, pdf)
    assert contents(members) == {"": pdf, "Preise für März.csv": CSV}
    assert [(it.embedded_in, it.is_unpacked) for it in members.values()] == [(None, True), ("", False)]
    assert may_hold_files(tmp_path / "source", pdf[:4096])


def test_two_embedded_files_that_are_listed_under_one_name_are_both_read(tmp_path):
    with pikepdf.open(io.BytesIO(pdf_with([("a.csv", CSV), ("b.csv", CSV * 2)]))) as pdf:
        root = pdf.make_indirect(pikepdf.Dictionary())
        _, first, _, second = pdf.Root.Names.EmbeddedFiles.Names
        # The tree also leads back to itself.
        root.Kids = [pikepdf.Dictionary(Names=["same", first, "same", second]), root]
        pdf.Root.Names.EmbeddedFiles = root
        pdf.save(saved := io.BytesIO())
    assert list(contents(unpacked(tmp_path, saved.getvalue())).values())[1:] == [CSV, CSV * 2]


def test_a_member_knows_the_nearest_pdf_that_holds_it(tmp_path):
    outer = pdf_with([("in.pdf", pdf_with([("a.csv", CSV)])), ("b.zip", zip_of([("b.csv", CSV)]))])
    members = unpacked(tmp_path, zip_of([("out.pdf", outer), ("c.csv", CSV)]))
    assert {inside: member.embedded_in for inside, member in members.items()} == {
        "out.pdf": None,
        "out.pdf/in.pdf": "out.pdf",
        "out.pdf/in.pdf/a.csv": "out.pdf/in.pdf",
        "out.pdf/b.zip/b.csv": "out.pdf",
        "c.csv": None,
    }


@pytest.mark.parametrize(
    ("name", "content", "relationship", "is_skipped"),
    [
        ("factur-x.xml", CII, "Data", True),
        ("2026-17.xml", UBL, "Unspecified", True),
        ("lines.csv", CSV, "Alternative", True),
        ("Original.odt", CSV, "Source", True),
        ("lines.csv", CSV, "Source", False),
        ("hours.xml", b"<Invoice no='1'><Hours>3</Hours></Invoice>", "Data", False),
    ],
)
def test_what_says_the_same_as_the_pages_is_skipped(tmp_path, name, content, relationship, is_skipped):
    member = unpacked(tmp_path, pdf_with([(name, content)], relationship=relationship))[name]
    assert (member.skipped, member.is_alternative, member.path.read_bytes()) == (
        is_skipped,
        is_skipped,
        content,
    )


def test_an_e_invoice_is_read_where_no_page_stands_for_it(tmp_path):
    assert skipped(unpacked(tmp_path, pdf_with([("a.xml", CII), ("b.xml", UBL)], is_portfolio=True))) == []
    (tmp_path / "other").mkdir()
    assert skipped(unpacked(tmp_path / "other", pdf_with([("a.xml", CII)]), include=["*.xml"])) == [""]


@pytest.mark.shared_data
def test_no_real_e_invoice_gives_a_second_file_to_book(tmp_path, shared):
    pdfs = sorted((shared / "einvoices").glob("*.pdf"))
    members = unpacked(tmp_path, zip_of([(pdf.name, pdf.read_bytes()) for pdf in pdfs]))
    xml = [member for member in members.values() if member.file_type == "xml"]
    assert [member.embedded_in for member in xml if member.skipped] == [pdf.name for pdf in pdfs]
    assert len(xml) == len(pdfs) > 0


def test_an_embedded_file_that_is_damaged_or_too_large_costs_no_other(tmp_path):
    with pikepdf.open(io.BytesIO(pdf_with([("a.csv", b""), ("b.csv", b"0" * 10**6), ("c.csv", CSV)]))) as pdf:
        pdf.attachments["a.csv"].obj.EF.F.write(zlib.compress(CSV)[:-9], filter=pikepdf.Name.FlateDecode)
        pdf.save(saved := io.BytesIO())
    members = unpacked(tmp_path, saved.getvalue(), max_file_bytes=10**5)
    assert list(contents(members)) == ["", "c.csv"]
    assert "damaged" in errors(members)["a.csv"]
    assert "too many bytes" in errors(members)["b.csv"]


def test_pdfs_in_pdfs_count_as_nesting(tmp_path):
    with pytest.raises(LimitError, match="nested too deeply"):
        unpacked(tmp_path, pdf_with([("a.pdf", pdf_with([("a.csv", CSV)]))]), max_archive_depth=1)


def test_a_locked_pdf_is_left_for_its_reader_to_refuse(tmp_path):
    locked = pdf_with([("a.csv", CSV)], encryption=pikepdf.Encryption(user="x", owner="x"))
    assert list(unpacked(tmp_path, locked)) == [""]


@pytest.fixture(scope="module")
def signer():
    key = rsa.generate_private_key(65537, 2048)
    name, day = x509.Name.from_rfc4514_string("CN=Test"), datetime.datetime(2026, 1, 1)
    return x509.CertificateBuilder(name, name, key.public_key(), 1, day, day).sign(key, hashes.SHA256()), key


def signed(data, signer, encoding=Encoding.DER, *options):
    builder = pkcs7.PKCS7SignatureBuilder().set_data(data).add_signer(*signer, hashes.SHA256())
    return builder.sign(encoding, [pkcs7.PKCS7Options.Binary, *options])


def streamed(data):
    """With open lengths and the content in pieces, as signing devices write it."""
    pieces = b"".join(b"\x04" + bytes([len(piece)]) + piece for piece in (data[:9], data[9:]))
    signed_data, plain_data = (cms.ContentType(name).dump() for name in ("signed_data", "data"))
    content = b"\x30\x80" + plain_data + b"\xa0\x80\x24\x80" + pieces + bytes(6)
    return b"\x30\x80" + signed_data + b"\xa0\x80\x30\x80\x02\x01\x01\x31\0" + content + b"\x31\0" + bytes(6)


def mail_of(content, media_type, name, body=None):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "billing@example.com", "March"
    if body:
        mail.set_content(body)
    (mail.add_attachment if body else mail.set_content)(content, *media_type.split("/"), filename=name)
    return mail.as_bytes()


SIGNINGS = {
    "der": signed,
    "pem": lambda data, signer: signed(data, signer, Encoding.PEM),
    "base64": lambda data, signer: base64.b64encode(signed(data, signer)),
    "base64 in lines": lambda data, signer: base64.encodebytes(signed(data, signer)).replace(b"\n", b"\r\n"),
    "streamed": lambda data, _: streamed(data),
}


@pytest.mark.parametrize("signing", SIGNINGS)
def test_a_signed_file_gives_its_content(tmp_path, signer, signing):
    assert contents(unpacked(tmp_path, SIGNINGS[signing](CSV, signer), "a.csv.P7M")) == {"a.csv": CSV}


def test_a_pdf_that_is_signed_twice_and_attached(tmp_path, signer):
    pdf = pdf_with([])
    mail = mail_of(signed(signed(pdf, signer), signer), "application/pkcs7-mime", "a.pdf.p7m.p7m", "Hello")
    assert contents(unpacked(tmp_path, mail))["a.pdf.p7m.p7m/a.pdf.p7m/a.pdf"] == pdf


def test_a_signed_mail_reads_as_it_would_unsigned(tmp_path, signer):
    plain = mail_of(CSV, "text/csv", "a.csv", "Please pay.")
    inner = message_from_bytes(plain)
    del inner["From"], inner["Subject"]
    mail = mail_of(signed(inner.as_bytes(), signer), "application/x-pkcs7-mime", "smime.p7m")
    assert contents(unpacked(tmp_path, mail)) == {"": mail, "a.csv": CSV}
    assert text_of(mail) == text_of(plain)


@pytest.mark.parametrize("packs", [True, False])
def test_the_smime_p7m_that_outlook_keeps_is_a_mail(tmp_path, signer, packs):
    inner = b"Content-Type: text/plain\r\n\r\nPlease pay."
    kept = (
        signed(inner, signer)
        if packs
        else signed(inner, signer, Encoding.SMIME, pkcs7.PKCS7Options.DetachedSignature)
    )
    (member,) = unpacked(tmp_path, kept, "smime.p7m").values()
    assert member.file_type == "eml"
    assert text_of(member.path.read_bytes(), member.name).endswith("Please pay.")


def test_what_cannot_be_opened_says_why(tmp_path, signer):
    envelope = pkcs7.PKCS7EnvelopeBuilder().set_data(CSV).add_recipient(signer[0]).encrypt(Encoding.DER, [])
    files = [
        ("secret.p7m", envelope),
        ("secret.eml", mail_of(envelope, "application/pkcs7-mime", "smime.p7m")),
        ("a.p7s", signed(CSV, signer, Encoding.DER, pkcs7.PKCS7Options.DetachedSignature)),
        ("cut.p7m", signed(CSV, signer)[:70]),
    ]
    found = errors(unpacked(tmp_path, zip_of(files)))
    causes = {
        "secret.p7m": "encrypted",
        "secret.eml/smime.p7m": "encrypted",
        "a.p7s": "only a signature",
        "cut.p7m": "cut short",
    }
    assert found.keys() == causes.keys()
    assert all(cause in found[inside] for inside, cause in causes.items())


def attribute(level, key, value):
    return struct.pack("<BHHI", level, key, 6, len(value)) + value + struct.pack("<H", sum(value) % 65536)


def properties(*entries):
    """After a named property with two numbers, which a reader must step over."""
    named = struct.pack("<HH16xII8s3I", 0x1003, 0x8001, 1, 6, "ab".encode("utf-16-le"), 2, 7, 8)
    packed = [
        struct.pack("<HHII", *head, 1, len(data)) + data + bytes(-len(data) % 4) for *head, data in entries
    ]
    return struct.pack("<I", len(entries) + 1) + named + b"".join(packed)


def attached(short_name, content=None, *entries):
    data = b"" if content is None else attribute(2, 0x800F, content)
    start = attribute(2, 0x9002, bytes(14)) + attribute(2, 0x8010, short_name + b"\0")
    return start + data + attribute(2, 0x9005, properties(*entries))


def winmail(*attachments, body=()):
    head = attribute(1, 0x9007, struct.pack("<II", 1251, 0)) + attribute(1, 0x8004, b"March\0")
    return b"\x78\x9f\x3e\x22\1\0" + head + attribute(1, 0x9003, properties(*body)) + b"".join(attachments)


@pytest.mark.parametrize("media_type", ["application/ms-tnef", "application/octet-stream", None])
def test_a_winmail_dat_gives_its_attachments_and_attached_messages(tmp_path, media_type):
    message = winmail(attached(b"c.csv", CSV))
    data = winmail(
        attached("Счёт.csv".encode("cp1251"), CSV),
        attached(b"PREISE~1.CSV", CSV + b"\0", (0x1F, 0x3707, "Preise März.csv\0".encode("utf-16-le"))),
        attached(b"Reply", b"placeholder", (0x0D, 0x3701, bytes(16) + message)),
    )
    source = mail_of(data + b"\r\n", media_type, "winmail.dat", "Hello") if media_type else data
    assert contents(unpacked(tmp_path, source)) == {
        "": source,
        "Счёт.csv": CSV,
        "Preise März.csv": CSV + b"\0",
        "Reply": message,
        "Reply/c.csv": CSV,
    }
    assert "Attachments: Счёт.csv, Preise März.csv, Reply" in text_of(source)


@pytest.mark.parametrize(
    "body",
    [
        (0x102, 0x1009, compress(rb"{\rtf1\ansi Please pay 318.00}")),
        (0x102, 0x1013, b"<p>Please pay 318.00</p>"),
        (0x1E, 0x1000, b"Please pay 318.00\0"),
    ],
    ids=["rtf", "html", "text"],
)
@pytest.mark.parametrize("outer", ["Please pay 318.00", "See the attachment."])
def test_the_body_in_a_winmail_dat_is_read_once(body, outer):
    data = winmail(body=[body])
    text = text_of(mail_of(data, "application/ms-tnef", "winmail.dat", outer))
    assert text.count("Please pay 318.00") == text.count(outer) == 1
    assert text_of(data) == "Subject: March\n\nPlease pay 318.00"


def test_attachments_in_a_winmail_dat_need_no_mark_between_them(tmp_path):
    files = {"a.csv": CSV, "b.csv": CSV + b"Jam,2.75\n"}
    data = winmail(
        *(attribute(2, 0x8010, name.encode()) + attribute(2, 0x800F, body) for name, body in files.items())
    )
    assert contents(unpacked(tmp_path, data)) == {"": data, **files}


def test_a_winmail_dat_that_is_cut_short_gives_its_whole_files_and_says_so(tmp_path):
    members = unpacked(tmp_path, winmail(attached(b"a.csv", CSV), attached(b"b.csv", CSV * 20))[:-200])
    assert contents(members)["a.csv"] == CSV
    assert list(errors(members)) == ["b.csv", "winmail.dat"]
