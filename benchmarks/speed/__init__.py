"""fairsift beside its peers. Run it with `python bootstrap.py benchmark` on an idle machine."""
