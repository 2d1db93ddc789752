"""The words of `--at` and `--every`, as patterns. They tell where such a value ends."""

UNIT = r"s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?"
WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:days?)?"
MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|"
    r"sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
ZONE = (
    r"utc|gmt|[ecmp][sd]?t|[bij]st|[ce]es?t|ae[sd]t|"
    r"(?:africa|america|asia|atlantic|australia|canada|etc|europe|indian|pacific|us)/\S+"
)
CRON_FIELDS = 5
CRON_FIELD = r"[0-9*?][0-9*?,/-]*"
# These two could as well begin a title.
NAMES = rf"(?:{WEEKDAY}|{MONTH})(?:[,-](?:{WEEKDAY}|{MONTH}))*(?:/[0-9]+)?|today|tomorrow|[0-9]+"
JOINERS = r"at|on|and|from"
ANY = (
    rf"{NAMES}|{UNIT}|{JOINERS}|{CRON_FIELD}|{ZONE}|now|noon|midday|midnight|[ap]\.?m|"
    r"[+-]?[0-9][0-9:./t+z-]*(?:[ap]\.?m|st|nd|rd|th|[smhdw]|min)?"
)
