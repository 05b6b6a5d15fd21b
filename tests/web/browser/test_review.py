from gitmem import worker
from tests.chat_server import ChatServer
from tests.learn.extracting import Learner, fact

FACTS = ["Refunds need two approvals.", "Chargebacks go to finance."]


def test_one_fact_is_rejected_alone_in_either_language(person, memory, no_worker):
    with ChatServer([{}]) as model:
        learner = Learner(memory.project.dir, model)
        invented = fact("hosts", "The host is Zanzibar.", "We have a new host now.")
        learner.learn(*(fact("refunds", each) for each in FACTS), invented)
        worker.flush(learner.project)
    person.follow("Review")
    assert person.texts(".statement") == FACTS
    person.sees("We have a new host now.", ".source")
    person.sees("nobody said Zanzibar", "#dropped")
    person.sees("1 exchange, 2 learned", "#sessions")

    person.press("Reject", within=person.page.locator(".fact").last)
    assert person.texts(".statement") == FACTS[:1] and memory.read("refunds").strip() == FACTS[0]
    person.press("Undo")
    assert person.texts(".statement") == FACTS

    person.follow("中文")
    person.sees("对话中没有人提到 Zanzibar", "#dropped")
    person.press("否决")
    person.sees("已否决")
    assert memory.read("refunds").strip() == FACTS[1]
