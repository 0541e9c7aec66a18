"""Operations on labelled sets, and drawn images."""
