"""What a program is: the world, the typed catalogue, the notations and the generator networks."""
