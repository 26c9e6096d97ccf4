import base64
import codecs
import email
import email.policy
from email.message import EmailMessage

import pytest

from chunkchef.service.filetypes import FileType
from tests.support.archives import contents, errors, unpacked, zip_of
from tests.support.outlook_files import outlook_message

PDF = b"%PDF-1.7 an invoice" * 300


def mail_with(*attachments):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "billing@example.com", "Invoices"
    mail.set_content("See attached.")
    for name, content in attachments:
        mail.add_attachment(content, "application", "octet-stream", filename=name)
    return mail


def test_a_logo_and_two_attachments_of_one_name_are_all_files(tmp_path):
    mail = mail_with()
    mail.add_alternative('<img src="cid:logo">', subtype="html")
    mail.get_body(("html",)).add_related(b"\x89PNG logo", "image", "png", cid="<logo>")
    mail.add_attachment(PDF, "application", "pdf", filename="Счёт 1/2.pdf")
    mail.add_attachment(PDF + b"2", "application", "pdf", filename="Счёт 1/2.pdf")
    mail.add_attachment(b"signed", "application", "pkcs7-signature", filename="smime.p7s")
    assert contents(unpacked(tmp_path, bytes(mail))) == {
        "": bytes(mail),
        "attachment.png": b"\x89PNG logo",
        "Счёт 1_2.pdf": PDF,
        "Счёт 1_2 (2).pdf": PDF + b"2",
    }


def test_a_forwarded_mail_is_opened_too(tmp_path):
    mail = mail_with()
    mail.add_attachment(mail_with(("b.zip", zip_of([("c.pdf", PDF)]))))
    members = unpacked(tmp_path, zip_of([("a.eml", bytes(mail))]))
    assert [(inside, member.file_type) for inside, member in members.items()] == [
        ("a.eml", FileType.EML),
        ("a.eml/attachment.eml", FileType.EML),
        ("a.eml/attachment.eml/b.zip/c.pdf", FileType.PDF),
    ]


def test_a_forwarded_mail_in_base64_is_decoded(tmp_path):
    head = b"MIME-Version: 1.0\nContent-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    members = unpacked(tmp_path, head + base64.encodebytes(bytes(mail_with(("a.pdf", PDF)))))
    assert contents(members)["attachment.eml/a.pdf"] == PDF


def test_mail_is_opened_although_it_is_not_included(tmp_path):
    data = zip_of([("a.eml", bytes(mail_with(("a.pdf", PDF), ("b.txt", b"x"))))])
    members = unpacked(tmp_path, data, include=["*.pdf"])
    assert [inside for inside, member in members.items() if member.skipped] == ["a.eml", "a.eml/b.txt"]
    assert contents(members) == {"a.eml/a.pdf": PDF}


@pytest.mark.parametrize("start", [codecs.BOM_UTF8, b"\r\n"])
def test_litter_before_the_headers_hides_no_attachment(tmp_path, start):
    assert contents(unpacked(tmp_path, start + bytes(mail_with(("a.pdf", PDF)))))["a.pdf"] == PDF


def test_every_message_of_a_mailbox_is_a_file(tmp_path):
    start = b"From billing@example.com Tue Mar  5 09:30:00 2024\n"
    mails = [bytes(mail_with((f"{number}.pdf", PDF))) for number in range(3)]
    files = contents(unpacked(tmp_path, b"\n".join(start + mail for mail in mails)))
    assert [inside for inside in files if files[inside] == PDF] == [
        "0.pdf",
        "message 2.eml/1.pdf",
        "message 3.eml/2.pdf",
    ]


def test_a_mail_cut_short_says_so(tmp_path):
    members = unpacked(tmp_path, bytes(mail_with(("a.pdf", PDF), ("b.csv", b"1,2\n" * 900)))[:-1000])
    assert contents(members)["a.pdf"] == PDF
    assert "cut short" in errors(members)["attachments"]


def test_outlook_attachments_are_files(tmp_path):
    data = outlook_message("Invoices", "See attached.", [("a.pdf", PDF), ("a.pdf", b"2"), ("far.pdf", None)])
    members = unpacked(tmp_path, data)
    assert contents(members) == {"": data, "a.pdf": PDF, "a (2).pdf": b"2"}
    assert "only a link" in errors(members)["far.pdf"]


def test_a_message_embedded_by_outlook_keeps_its_text_and_attachments(tmp_path):
    inner = outlook_message("Счёт 7", "Итого 12,50", [("a.pdf", PDF)], embedded=True)
    files = contents(unpacked(tmp_path, outlook_message("Fwd", "See attached.", [("first.msg", inner)])))
    mail = email.message_from_bytes(files["first.eml"], policy=email.policy.default)
    assert (mail["Subject"], mail.get_body().get_content().strip()) == ("Счёт 7", "Итого 12,50")
    assert files["first.eml/a.pdf"] == PDF
