"""`clawherd models test`: household tasks, and a scratch gateway in which a model tries them."""
