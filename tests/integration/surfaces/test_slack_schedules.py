import re


async def test_slack_reads_times_in_the_profiles_zone(world, screen):
    mei = world.slack.add_person("mei", tz="Asia/Tokyo")
    await world.start(ONELANE_MEMBERS=mei.user_id)
    added = (await world.command(mei, "/allocate add Tidy up --every 0 9 * * 1-5")).text
    assert "09:00 Asia/Tokyo" in added
    id = re.search("`(.*?)`", added)[1]
    assert "Paused." in (await world.command(mei, f"/allocate schedule pause {id}")).text
    assert id in (await world.command(mei, "/allocate schedule list")).text

    assert "09:00 Asia/Tokyo" in await world.mention(mei, "allocate add Often --every @daily 9am")
    asked = world.slack.say(mei, world.board, f"{world.app().mention} task add Later --at 9am")
    await world.slack.until(lambda: len(world.replies(asked)) == 2)  # the answer, and the card
    assert all("It will start" in it for it in world.replies(asked))
    assert any("09:00 Asia/Tokyo" in it for it in world.replies(asked))
    assert "--zone Asia/Tokyo" in await world.mention(mei, "add Unsure --at 9am")
