"""Landing by pull request: open it, follow its checks and reviews, and merge it or queue it.

# Landing by pull request

`--mode auto` opens pull requests if a rule requires one, a merge queue, a status check, signed
commits, a deployment, a workflow or code scanning, even if your credentials could bypass it. It
does so too if it cannot read all of the rules. With no credentials that GitHub accepts it does not
start, since an admin's push could skip a required review.

- The required checks count. If only Onelane's own status is required, all that report within a
  minute count. If the target fails the same check, the change waits.
- Each comment from someone with write access is sent once, as data. Bots, a bare "LGTM", slash
  commands, HTML comments, and whatever its writer has since approved are left out. A request for
  changes holds the merge until it is approved or dismissed.
- A pull request that is behind is updated if the rules want that. Any other push to it is reviewed
  again.
- `--verify` runs on its merge with the target, one pull request at a time. Only GitHub's "up to
  date" rule or a merge queue rules out another merge at the last moment.
- The merge is a squash if that is allowed, or else a merge commit, or else a rebase.
- If a person merges it, the task is done. If a person closes it, the task fails, and `task retry`
  opens another. Cancelling the task closes it.
- A change leaves the merge queue when it gets a comment, is held or cancelled, main turns red, or
  the lander stops, but not if the lander is killed. A person is asked if they took it out, or if it
  is thrown out three times.
- A person is also asked after `--patience`; after 1 h for a required check that never reports, or a
  merge that is refused; and after 5 min of bad credentials. Mend it, then `task answer`.
- The title and body notify nobody, close no issue and skip no CI.

A classic token needs `repo`. A fine-grained one cannot see other Apps' checks. For Enterprise
Server or an SSH alias, set `GITHUB_API_URL`. If origin's URL names no repository, give
`--mode pulls --repo OWNER/NAME`. Sixty waiting pull requests cost about 840 counted requests an
hour.
"""
