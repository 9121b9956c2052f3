"""Sayso as an OAuth server, so that a client needs only the gateway's address.

django-oauth-toolkit keeps the clients, codes and secrets. A person's consent to a client is an `accounts.Token`.
"""
