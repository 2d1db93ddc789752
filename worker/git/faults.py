"""What can go wrong, by whose fault it is. Each message is for a person, and says what to do."""


class CheckoutFault(Exception):
    """This machine is at fault, or its way to origin. Another may do better."""


class TaskFault(Exception):
    """The task cannot start as it stands, on any machine."""
