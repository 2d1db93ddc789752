"""Landing by pull request: open it, follow its checks and reviews, and merge it or queue it."""
