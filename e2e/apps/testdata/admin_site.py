"""A stock Django admin in one file: python3 admin_site.py DIRECTORY PASSWORD.

It keeps its database and a list of requests in DIRECTORY, prints its port once
it is ready, and exits when its standard input closes.
"""

import secrets
import sys
import threading
from pathlib import Path

import django
from django.conf import settings

directory, password = Path(sys.argv[1]), sys.argv[2]

settings.configure(
    SECRET_KEY=secrets.token_hex(),
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    USE_TZ=True,
    TIME_ZONE="UTC",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": str(directory / "db.sqlite3")}},
    INSTALLED_APPS=[
        f"django.contrib.{app}" for app in ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")
    ],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
    ],
    TEMPLATES=[{
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {"context_processors": [
            "django.template.context_processors.request",
            "django.contrib.auth.context_processors.auth",
            "django.contrib.messages.context_processors.messages",
        ]},
    }],
)
django.setup()

# These need the settings.
from django.contrib import admin
from django.contrib.auth.models import Group, User
from django.contrib.staticfiles.handlers import StaticFilesHandler
from django.core.management import call_command
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.core.wsgi import get_wsgi_application
from django.urls import path

urlpatterns = [path("admin/", admin.site.urls)]

call_command("migrate", verbosity=0)
User.objects.create_superuser("admin", "admin@example.com", password)
User.objects.bulk_create(
    User(username=f"user{n:03}", email=f"user{n:03}@example.com", first_name=f"First{n}", last_name=f"Last{n}", password="!")
    for n in range(1, 301)
)
Group.objects.bulk_create(Group(name=name) for name in ("Auditors", "Editors", "Support"))

application = StaticFilesHandler(get_wsgi_application())


def recording(environ, start_response):
    with open(directory / "requests", "a", encoding="utf-8") as log:
        log.write(f"{environ['REQUEST_METHOD']} {environ['PATH_INFO']}\n")
    return application(environ, start_response)


server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
server.set_app(recording)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
