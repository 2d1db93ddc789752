"""What a blocker stops. It only ever grows, and never unseen."""

from onelane.bot.core.actors import Address
from onelane.bot.core.text import Text, joined, say, shortened
from onelane.bot.core.transaction import Transaction
from onelane.bot.messaging import notices
from onelane.bot.messaging.outbox import Burst
from onelane.bot.messaging.pacing import Rank
from onelane.bot.ownership.blockers import timeline
from onelane.bot.ownership.blockers.rows import Episode, Happening

_BURST = Burst("blockers stopped work", say("See `/blocker status`."))


def widen(txn: Transaction, episode: Episode, stops: tuple[str, ...], by: Text) -> Episode:
    episode = txn.latest(episode)
    if not (added := tuple(it for it in stops if it not in episode.stops)):
        return episode
    what = shortened(", ".join("all work" if it == "all" else it for it in added), 200)
    timeline.add(txn, episode.id, Happening.STOPPED, None, joined([what, by], ", by "))
    news = say(
        "The blocker `{}` now stops {}, says {}.\nSee `/blocker status {}`.",
        *(episode.key, what, by, episode.key),
    )
    for admin in txn.policy.admins:
        notices.tell(txn, Address(user=admin), news, rank=Rank.ALARM, burst=_BURST)
    return txn.update(episode, stops=episode.stops + added)
