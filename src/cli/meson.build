cli = disabler()
