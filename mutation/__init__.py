"""Measures the verifier: how many small faults in the code that its claims speak of does it notice?"""
