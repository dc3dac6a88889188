"""A shop's Django admin, in Japanese: python3 django_site.py DIRECTORY PORT PASSWORD."""

import secrets
import sys
from datetime import date
from pathlib import Path

import django
from django.conf import settings

directory, port, password = Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
sys.path.insert(0, str(directory))
(directory / "shop").mkdir()

settings.configure(
    SECRET_KEY=secrets.token_hex(),
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    STATIC_URL="/static/",
    LANGUAGE_CODE="ja",
    USE_I18N=True,
    USE_TZ=True,
    TIME_ZONE="UTC",
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],  # for speed
    EMAIL_BACKEND="django.core.mail.backends.filebased.EmailBackend",
    EMAIL_FILE_PATH=str(directory / "mail"),
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": str(directory / "db.sqlite3")}},
    INSTALLED_APPS=[
        f"django.contrib.{app}" for app in ("admin", "auth", "contenttypes", "sessions", "messages", "staticfiles")
    ] + ["shop"],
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
from django.core.mail import send_mail
from django.core.management import call_command
from django.core.servers.basehttp import run
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.urls import path


class Article(models.Model):
    title = models.CharField("題名", max_length=100)
    body = models.TextField("本文", blank=True)
    is_public = models.BooleanField("一般公開", default=False)

    class Meta:
        app_label = "shop"
        verbose_name = verbose_name_plural = "記事"

    def __str__(self):
        return self.title


class Order(models.Model):
    number = models.CharField("注文番号", max_length=20)
    customer = models.ForeignKey(User, models.CASCADE, verbose_name="顧客")
    placed = models.DateField("注文日")
    total = models.IntegerField("合計")
    refunded = models.BooleanField("返金済み", default=False, editable=False)
    shelf = models.CharField("棚", max_length=20, blank=True)
    note = models.TextField("メモ", blank=True)

    class Meta:
        app_label = "shop"
        verbose_name = verbose_name_plural = "注文"

    def __str__(self):
        return self.number


class Line(models.Model):
    order = models.ForeignKey(Order, models.CASCADE)
    product = models.CharField("商品", max_length=100)

    class Meta:
        app_label = "shop"
        verbose_name = verbose_name_plural = "明細"

    def __str__(self):
        return self.product


@admin.register(Article)
class ArticleAdmin(admin.ModelAdmin):
    list_display = ["title", "is_public"]
    search_fields = ["title"]
    ordering = ["id"]


class LineInline(admin.TabularInline):
    model = Line
    extra = 0


@admin.register(Order)
class OrderAdmin(admin.ModelAdmin):
    list_display = ["number", "customer", "placed", "total", "refunded", "shelf"]
    list_editable = ["shelf"]
    list_filter = ["refunded"]
    list_per_page = 10
    date_hierarchy = "placed"
    search_fields = ["number"]
    ordering = ["id"]
    autocomplete_fields = ["customer"]
    inlines = [LineInline]
    actions = ["refund", "remind", "add_up"]

    @admin.action(description="選択された注文を返金する")
    def refund(self, request, orders):
        orders.update(refunded=True)

    @admin.action(description="顧客に督促メールを送る")
    def remind(self, request, orders):
        for order in orders:
            send_mail(order.number, "お支払いをお願いします。", "shop@example.com", [order.customer.email])

    @admin.action(description="選択された注文を集計する")
    def add_up(self, request, orders):
        self.message_user(request, f"集計結果: {sum(order.total for order in orders)}")


urlpatterns = [path("admin/", admin.site.urls)]

call_command("migrate", verbosity=0)
with connection.schema_editor() as editor:
    for model in (Article, Order, Line):
        editor.create_model(model)
# The number in a record's name is its id.
User.objects.bulk_create(
    User(username=f"user{n:02}", email=f"user{n:02}@example.com", password="!") for n in range(1, 31)
)
User.objects.create_superuser("admin", "admin@example.com", password)
Group.objects.bulk_create(Group(name=name) for name in ("経理", "編集"))
Article.objects.bulk_create(
    Article(title=f"お知らせ{n:02}", body="年末年始の営業時間についてご案内します。" * 5) for n in range(1, 13)
)
Order.objects.bulk_create(
    Order(number=f"A-{n:03}", customer_id=n % 4 + 1, placed=date(2024 + n % 2, n % 12 + 1, 5), total=n * 1200)
    for n in range(1, 31)
)
Line.objects.bulk_create(Line(order_id=n, product=product) for n in range(1, 31) for product in ("緑茶", "急須"))

run("127.0.0.1", port, StaticFilesHandler(get_wsgi_application()), threading=True)
