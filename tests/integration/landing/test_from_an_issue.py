"""A whole hub, a real worker and a real lander, with the sandbox's GitHub in front of real git."""

SCRIPT = 'echo "$ONELANE_TASK_TITLE" > coupons.txt'


async def test_labelling_an_issue_ends_with_its_commit_on_main_and_the_issue_closed(site, github):
    repo = github.host(site.origin)
    repo.permissions["ada"] = "write"
    issue = repo.issues.open("Add coupons")
    settings = {name.lower(): value for name, value in github.settings(repo).items()}
    await site.stop_hub()
    await site.start_hub(
        **settings, onelane_issue_label="agents", onelane_signals="none", onelane_settle_seconds=0.1
    )
    await site.machine.call("project add", name="default", stages=["author", "integrate"])
    work = "work", "--stages", "author", "--", "sh", "-c", SCRIPT
    site.landers.append(await site.machine.start(*work, cwd=site.checkout))
    await site.land("test -e coupons.txt")

    repo.issues.label(issue, "agents")
    await site.until(lambda: issue.state == "closed")
    assert site.git("show", "main:coupons.txt") == "Add coupons"
    [comment] = issue.comments
    assert f"Landed as {site.git('rev-parse', 'main')}" in comment.body
