// Read by chatapp/web/middleware.py. The sign-in page sets it too, so that the first page after it has the right dates.
document.cookie = `sayso_zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;
