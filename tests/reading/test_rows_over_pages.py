from chunkchef.service.documents import Row, box_of, pack_boxes, page_of


def test_a_row_that_a_page_break_cuts_is_cited_on_the_page_of_each_word():
    foot, head = (0.25, 0.75, 0.5, 1.0), (0.25, 0.0, 0.5, 0.125)
    row = Row(
        ["rear\ngutter"], boxes=pack_boxes([(0, 0, 4, *foot), (0, 5, 11, *head)]), page=3, page_breaks=[5]
    )

    assert (page_of(row, 0, 0), box_of(row, 0, 0, 11)) == (3, foot)
    assert (page_of(row, 0, 5), box_of(row, 0, 5, 11)) == (4, head)
