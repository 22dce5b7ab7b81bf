"""Our forest and any scikit-learn classifier behind one seam."""
