"""Operations that span several subjects."""
