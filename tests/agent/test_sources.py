import asyncio

from betimes.agent.sources.file import EventFile


async def test_a_followed_file_that_is_emptied_is_read_from_its_start(tmp_path):
    (path := tmp_path / "events.jsonl").write_text('{"type": "profile", "user": "earlier"}\n' * 3)
    events = EventFile(path, follow=True).events()
    path.write_text('{"type": "profile", "user": "ann"}\n')
    assert (await asyncio.wait_for(anext(events), 5)).user == "ann"
    await events.aclose()
