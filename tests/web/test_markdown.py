import pytest

from gitmem.web.markdown import to_html, to_plain


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("**注意：**周五不要上线", "<strong>注意：</strong>周五不要上线"),
        ("用**“蓝绿”**发布，**快**", "用<strong>“蓝绿”</strong>发布，<strong>快</strong>"),
        ("运行**`make`**即可", "运行<strong><code>make</code></strong>即可"),
        ("长 * 宽 * 高", "长 * 宽 * 高"),
        ("表_订单_明细", "表_订单_明细"),
        ("`**注意：**周五`", "<code>**注意：**周五</code>"),
        ("**Note:**text", "**Note:**text"),
    ],
)
def test_emphasis_needs_no_spaces_in_chinese(text, shown):
    assert to_html(text) == f"<p>{shown}</p>\n"


def test_a_task_is_a_box_that_cannot_be_ticked():
    assert 'disabled="" type="checkbox" checked=""' in to_html("- [x] Ship it")
    assert to_plain("- [x] Ship **it**") == "Ship it"
