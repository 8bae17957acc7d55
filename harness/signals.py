"""The signals on which the harness stops in order."""

import signal


def ending_signals() -> list[signal.Signals]:
    """Ctrl-C, a request to end, and the loss of the terminal. Under `nohup` the last stays ignored."""
    signals = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signals.append(signal.SIGHUP)
    return signals
