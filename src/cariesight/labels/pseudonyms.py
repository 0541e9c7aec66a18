"""Patient ids as pseudonyms that are the same in every file, so that leaks can be found."""

import hmac
import os
import re

from cariesight.labels.names import id_key

KEY_VARIABLE = "CARIESIGHT_PATIENT_KEY"
_PSEUDONYM = re.compile(r"p-[0-9a-f]{16}")


def pseudonym(patient: str) -> str | None:
    """None for a blank id. A pseudonym stays as it is.

    Anyone can hash every short id and so undo this, unless the key variable holds a secret.
    """
    patient = id_key(patient)
    if not patient or _PSEUDONYM.fullmatch(patient):
        return patient or None
    key = os.environ.get(KEY_VARIABLE, "").encode(errors="replace")
    return "p-" + hmac.digest(key, patient.encode(errors="replace"), "sha256")[:8].hex()
