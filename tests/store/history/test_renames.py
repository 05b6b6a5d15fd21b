from gitmem.store.history import renames


def test_a_topic_is_followed_back_through_renames_and_roots(memory):
    memory.write("door", "Another topic of this name.\n", scope="global")
    memory.forget("door", scope="global")
    memory.write("door", "The code is 1.\n", scope="global")
    memory.move("door", "gate", scope="global", to="project")
    memory.write("door", "A later topic of this name.\n", scope="global")
    memory.write("gate", "The code is 2.\n")
    memory.move("gate", "entrance")
    project = memory.project.root("project")

    steps = renames.past(memory.project.roots("both"), project, ["entrance.md"])["entrance.md"]

    assert [(edit.root.scope, edit.path, source and source.path) for edit, source in steps] == [
        ("project", "entrance.md", "gate.md"),
        ("project", "gate.md", None),
        ("project", "gate.md", "door.md"),
        ("global", "door.md", None),
        ("global", "door.md", None),
    ]


def test_recent_versions_stop_at_the_topics_creation(memory):
    memory.write("door", "Another topic of this name.\n")
    memory.forget("door")
    memory.write("door", "The code is 1.\n")
    memory.move("door", "gate")
    project = memory.project.root("project")

    renamed, created = renames.recent_versions(project, ["gate.md"], 20)["gate.md"]

    assert renamed.new == created.new
    assert len(renames.recent_versions(project, ["gate.md"], 1)["gate.md"]) == 1
