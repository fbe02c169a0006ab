"""The questioner: yes/no questions that narrow the candidates, then a guess."""
