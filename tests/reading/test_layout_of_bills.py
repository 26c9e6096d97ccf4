"""Lines of receipts and invoices that stand close together without belonging together."""

from tests.support.drawings import at, markdown, rows, text_of


def filled(text):
    return [[cell for cell in row if cell] for row in rows(text)]


def test_a_line_evenly_between_two_rows_is_not_joined_to_the_lower():
    items = """
Code               Qty     Price     Amount
7731                 2      4.00       8.00
"""
    close = """
HINGE BRASS (PER DOZEN)
        Units:       2                 8.00
"""
    totals = """
                           Net         8.00
                           Tax         0.80
                           Due         8.80
"""
    found = filled(text_of(at(20, items, 15), at(49.5, close, 13.7), at(79, totals, 15.3)))
    assert ["HINGE BRASS (PER DOZEN)"] in found
    assert ["Units:", "2", "8.00"] in found


def test_two_lines_without_values_are_too_few_to_show_a_wrapped_cell():
    text = markdown("""
Till A                         Shift B
Served at counter NORTH-12     Slip R0042
CUSTOMER COPY
""")
    assert text.split("\n")[1:] == ["Served at counter NORTH-12  Slip R0042", "CUSTOMER COPY"]


def test_totals_set_right_stay_lines_of_their_own():
    items = """
Item            Qty              Total
Soup              1              $4.00
Rice              2              $6.00
"""
    totals = """
                      Subtotal: $10.00
                        Tax 5%: $10.50
                       Payable: $10.50
"""
    found = filled(
        text_of(at(20, items, pitch=16), at(68, totals, 11), at(110, "Cash" + " " * 28 + "$20.00"))
    )
    assert found[3:6] == [["Subtotal: $10.00"], ["Tax 5%: $10.50"], ["Payable: $10.50"]]


def test_a_shops_address_is_not_a_header_nor_is_a_receipts_number():
    text = markdown(
        """
ACME STORES
12 MILL ROAD
INV A0048812            04/03/2025
NAILS                         4.50
GLUE                          2.20
TAPE                          1.10
""",
        pitch=9.5,
    )
    assert text.startswith("ACME STORES\n12 MILL ROAD\n")
    assert rows(text)[:2] == [["", ""], ["INV A0048812", "04/03/2025"]]


def test_a_sentence_across_a_table_is_not_cut_at_its_columns():
    sentence = "Everything listed below was shipped from our northern works"
    text = markdown(f"""
No    Article          Origin       Packing and size     Amount
1     Bolts            Spain        Box of one hundred    12.00
A     {sentence}
2     Nuts             Italy        Bag of two hundred     8.00
""")
    assert ["A", sentence] in filled(text)


def test_a_header_in_small_type_keeps_its_rows_past_an_opening_sentence():
    body = """
We charge for the following goods and services:
Bolts              4      3.00      12.00
Nuts               2      4.00       8.00
"""
    found = rows(text_of(at(20, "Article          Qty     Price     Amount", em=7), at(38, body, pitch=18)))
    assert found[0] == ["Article", "Qty", "Price", "Amount"]
    assert found[-1] == ["Nuts", "2", "4.00", "8.00"]


def test_a_tall_head_over_an_empty_column_stays_out_of_its_neighbours():
    body = """
1                  Bolts           12.00
2                  Nuts             8.00
"""
    tall = at(20, "        Buyer\n        code")
    found = rows(text_of(tall, at(26, "Pos                Article        Amount"), at(48, body)))
    assert found[:2] == [["Pos", "Buyer code", "Article", "Amount"], ["1", "", "Bolts", "12.00"]]


def test_a_code_in_brackets_stays_with_its_word_beside_an_empty_column():
    assert rows(
        markdown("""
Kind              Goods      Base       Tax
Sales  (S)                 100.00     19.00
Sales  (Z)                  50.00      0.00
""")
    )[1] == ["Sales (S)", "", "100.00", "19.00"]


def test_totals_under_a_caption_do_not_take_the_heads_above():
    taxes = """
Kind        Code      Base       Rate        Tax
Sales       S       100.00         19      19.00
"""
    totals = """
Summary:
                    Net                   100.00
                    Due                   119.00
"""
    text = text_of(at(20, taxes), at(56, totals))
    assert rows(text)[-3:] == [["", ""], ["Net", "100.00"], ["Due", "119.00"]]


def test_blocks_on_lines_of_their_own_are_not_shuffled():
    left = ["Invoice: 4471", "Customer: 9920", "Order: 1288"]
    right = ["Registry Leeds", "VAT GB123456789", "BIC ABCDGB2L"]
    text = text_of(at(20, "\n".join(left), 14), at(27, "\n".join(" " * 50 + line for line in right), 14))
    assert [line for line in text.split("\n") if line] == left + right


def test_an_address_stays_apart_from_a_titled_list_of_labels():
    text = markdown("""
Acme Trading           INVOICE
Goods inwards          Number         4471
12 Mill Road           Date           04/03/2025
Northern Estate        Customer       9920
10115 Berlin           Currency       EUR
""")
    assert "Acme Trading\nGoods inwards\n12 Mill Road\n" in text
    assert ["Date", "04/03/2025"] in rows(text)


def test_small_print_stays_apart_from_an_address_beside_it():
    text = markdown("""
Prices are in euros           Acme Trading
Tax is included               12 Mill Road
Goods stay ours               10115 Berlin
No cash refunds
Keep this slip
Errors excepted
Terms apply
""")
    assert "Acme Trading\n12 Mill Road\n10115 Berlin" in text
