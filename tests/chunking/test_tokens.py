import base64
import json
import random
import string
import uuid

import bpe_openai
import pytest
from babel import Locale

from chunkchef.service.chunking.tokens import estimate_tokens, tokens_of_each
from tests.support.texts import pipe_table

pytestmark = pytest.mark.filterwarnings("ignore:open_binary is deprecated")

WINDOW_CHARS = 700
PROSE = {
    "english": "The supplier shall deliver the goods within thirty days. Payment is due on receipt, "
    "and late payments bear interest at the statutory rate. Either party may end this agreement in writing. ",
    "german": "Die Lieferung erfolgt gemäß unseren Geschäftsbedingungen. Bitte zahlen Sie den Betrag "
    "innerhalb von vierzehn Tagen unter Angabe der Umsatzsteuer-Identifikationsnummer. ",
    "finnish": "Laskun eräpäivä on neljätoista päivää toimituksesta, ja viivästyskorko määräytyy laista. ",
    "russian": "Поставщик обязуется передать товар в течение дня с момента подписания счёта-фактуры. ",
    "russian capitals": "АКЦИОНЕРНОЕ ОБЩЕСТВО «СЕВЕРСТРОЙМОНТАЖ», ИНН 7701234567, СЧЁТ № 15. ",
    "arabic": "يلتزم المورد بتسليم البضاعة خلال ثلاثين يوماً من تاريخ الطلب، والمبلغ المستحق ١٢٣٤٥ ريالاً. ",
    "chinese": "供应商应在订单确认后三十日内交付货物，逾期付款按法定利率计息。增值税专用发票随货同行。",
    "traditional": "供應商應於訂單確認後三十日內交付貨物，逾期付款按法定利率計息。統一發票隨貨寄送。",
    "japanese": "請求書の金額は、納品後三十日以内に指定の銀行口座へお振り込みください。",
    "korean": "공급자는 주문일로부터 삼십일 이내에 물품을 인도하여야 하며, 세금계산서를 함께 발행한다. ",
    "hindi": "आपूर्तिकर्ता आदेश की तारीख से तीस दिनों के भीतर माल की आपूर्ति करेगा। ",
    "thai": "ผู้ขายจะส่งมอบสินค้าภายในสามสิบวันนับจากวันที่สั่งซื้อ ",
    "emoji": "Paid ✅ shipped 🚚 returned ↩️ 𝔘𝔫𝔦 ☐ ☒ ",
}


def samples():
    chance = random.Random(7)
    places = list(Locale("en").territories.values())
    rows = [
        (
            number,
            chance.choice(places),
            f"{chance.uniform(-1e4, 1e5):,.2f}",
            "",
            f"R{chance.randrange(10**6)}",
        )
        for number in range(200)
    ]

    def ids(alphabet):
        return " ".join("".join(chance.choices(alphabet, k=chance.randint(6, 24))) for _ in range(300))

    return {
        **{name: text * 30 for name, text in PROSE.items()},
        **{
            f"{code} names": ", ".join(Locale(code).territories.values())
            for code in ("de", "ru", "ar", "zh", "ja")
        },
        "table": pipe_table(["No", "Place", "Amount", "Note", "Plate"], rows),
        "html": "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows),
        "json": json.dumps(rows, indent=2),
        "fixed width": "\n".join("".join(f"{cell!s:>24}" for cell in row) for row in rows),
        "numbers": " ".join(str(chance.randrange(10 ** chance.randint(1, 14))) for _ in range(900)),
        "base64": base64.b64encode(chance.randbytes(4000)).decode(),
        "hex": chance.randbytes(3000).hex(),
        "uuids": "\n".join(str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(150)),
        "lower ids": ids(string.ascii_lowercase),
        "upper ids": ids(string.ascii_uppercase + string.digits),
        "passwords": ids(string.ascii_letters + string.digits + string.punctuation),
    }


SAMPLES = samples()


def o200k(text):
    return len(bpe_openai.get_encoding("o200k_base").encode(text))


@pytest.mark.parametrize("kind", SAMPLES)
def test_the_estimate_never_falls_short_of_o200k(kind):
    text = SAMPLES[kind]
    for start in range(0, max(len(text) - WINDOW_CHARS, 1), WINDOW_CHARS):
        window = text[start : start + WINDOW_CHARS]
        assert estimate_tokens(window) >= o200k(window), window


@pytest.mark.parametrize(
    ("kind", "most"),
    [("table", 1.2), ("numbers", 1.05), ("html", 1.3), ("json", 1.3), ("english", 1.6), ("chinese", 1.6)],
)
def test_the_estimate_wastes_little(kind, most):
    assert estimate_tokens(SAMPLES[kind]) <= most * o200k(SAMPLES[kind])


def test_stretches_add_up_to_the_whole():
    text = SAMPLES["table"] + SAMPLES["chinese"]
    assert sum(tokens_of_each(text, [0, 999])) == pytest.approx(estimate_tokens(text))
